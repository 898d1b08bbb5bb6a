// Numbering words without making a Python string of each occurrence.
#include <cstring>

#include "kernels.h"

namespace {

bool in_word(uint8_t byte) {
    return byte >= 128 || (byte >= '0' && byte <= '9') ||
           ((byte | 32) >= 'a' && (byte | 32) <= 'z');
}

// An open-addressed hash table whose keys lie in `spelling`, each followed by a space.
class Vocabulary {
public:
    explicit Vocabulary(uint8_t* spelling) : spelling(spelling) {}

    int64_t bytes() const { return ends.back(); }
    // Where the caller writes a word and its space before asking for its number.
    uint8_t* draft() const { return spelling + bytes(); }

    int32_t number(int64_t length, uint32_t hash) {
        size_t place = hash & (slots.size() - 1);
        for (; slots[place].word; place = (place + 1) & (slots.size() - 1)) {
            const int32_t word = slots[place].word;
            if (slots[place].hash == hash && ends[word] - ends[word - 1] == length &&
                !std::memcmp(spelling + ends[word - 1], draft(), length)) {
                return word - 1;
            }
        }
        slots[place] = {hash, int32_t(ends.size())};
        ends.push_back(bytes() + length);
        if (2 * ends.size() > slots.size()) grow();
        return ends.size() - 2;
    }

private:
    struct Slot {
        uint32_t hash;
        int32_t word;
    };  // words count from 1; 0 is an empty slot
    uint8_t* const spelling;
    std::vector<int64_t> ends{0};
    std::vector<Slot> slots = std::vector<Slot>(256);

    void grow() {
        std::vector<Slot> old(4 * slots.size());
        old.swap(slots);
        for (const Slot& slot : old) {
            if (!slot.word) continue;
            size_t place = slot.hash & (slots.size() - 1);
            while (slots[place].word) place = (place + 1) & (slots.size() - 1);
            slots[place] = slot;
        }
    }
};

}  // namespace

// Text i is bytes bounds[i] to bounds[i + 1]. A word is a run of ASCII letters, digits and
// non-ASCII bytes, with ASCII in lower case. Writes each occurrence's number to `ids`, where each
// text's begin to `starts`, and the distinct words to `spelling`. Returns the size of that.
int64_t number_words(Span<const uint8_t> text, Span<const int64_t> bounds, Span<int32_t> ids,
                     Span<int64_t> starts, Span<uint8_t> spelling) {
    Vocabulary vocabulary(spelling.data);
    int64_t n_ids = starts[0] = 0;
    for (int64_t i = 0; i < bounds.size - 1; starts[++i] = n_ids) {
        for (int64_t at = bounds[i]; at < bounds[i + 1]; at++) {
            uint8_t* const word = vocabulary.draft();
            int64_t length = 0;
            uint64_t hash = 0;
            for (; at < bounds[i + 1] && in_word(text[at]); at++) {
                word[length] = text[at] < 128 ? text[at] | 32 : text[at];
                hash = (hash + word[length++]) * 0x9e3779b97f4a7c15;
            }
            if (!length) continue;
            word[length++] = ' ';
            ids[n_ids++] = vocabulary.number(length, hash >> 32);
        }
    }
    return vocabulary.bytes();
}
