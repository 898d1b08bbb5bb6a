# The F-score paper's nine methods on its own features, beside the density ratio, a tuned TF-IDF SVM
# and the default. The three corpora stand in for the paper's licensed ones:
#
#     mlf compare --config paper --set data=DATA_FOLDER
#
# To use your own corpus instead:
#
#     mlf compare --config paper train.jsonl --test test.jsonl --language ja
corpora:
  patents-ja: {train: patents-ja/train.jsonl.xz, test: patents-ja/test.jsonl.xz, language: ja}
  jser-ja: {train: jser-ja/train.jsonl.xz, test: jser-ja/test.jsonl.xz, language: ja}
  ohsumed: {train: ohsumed/train.jsonl.xz, test: ohsumed/test.jsonl.xz}

# Counts without stop words and single-document words; rows sum to 1. tfidf-svm and stack
# use their own features instead.
min_df: 2
weighting: counts
normalize: sum
solver: liblinear

# The ending of a name is the average of F1 that the method is tuned for.
methods:
  - tfidf-svm, stack
  - mc-micro, mc-macro, mc-labeling
  - lrm-f-micro, lrm-f-macro, lrm-f-labeling
  - svm-f-micro, svm-f-macro, svm-f-labeling
  - lrm-l-micro, svm, svm-j, mml-micro, density-ratio-macro
  - "mc-micro:learners=lrm-l,name=mc-micro of lrm-l"
  - "mc-micro:learners=svm,name=mc-micro of svm"
seeds: 3
columns: [micro_f1, macro_f1, labeling_f1]
