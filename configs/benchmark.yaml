# mlf's rows of the README's table, and its learning curves:
#     mlf compare --config benchmark --set data=DATA_FOLDER
corpora:
  reuters: {train: reuters/reuters.zip}
  goemotions: {train: goemotions/train.jsonl.xz, test: goemotions/test.jsonl.xz}
  jser-ja: {train: jser-ja/train.jsonl.xz, test: jser-ja/test.jsonl.xz, language: ja}
  cooking: {train: cooking/train.jsonl.xz, test: cooking/test.jsonl.xz}
methods: [stack, "stack:names=false,name=stack without names"]
seeds: 3
train_sizes: [100, 300, 1000, all]
columns: [micro_f1, macro_f1, labeling_f1, p@1]
