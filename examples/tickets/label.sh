#!/bin/sh
# Label each CSV file in inbox/. Write the labels to labelled/, and move the file to done/.
cd "$(dirname "$0")" || exit 1
mkdir -p labelled done
status=0
for file in inbox/*.csv; do
    [ -e "$file" ] || continue
    name="$(date +%F-%H%M%S)-$(basename "$file")"
    if [ ! -s "$file" ]; then
        echo "$file is empty; check the export" >&2
        status=1
    elif mlf predict model "$file" --out "labelled/$name" --quiet; then
        mv "$file" "done/$name"
    else
        status=1
    fi
done
exit $status
