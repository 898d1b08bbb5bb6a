corpora:
  tickets: {train: ../tickets/tickets.csv, test: ../tickets/recent.csv}
  catalogue: {train: ../catalogue/records.csv, test_size: 0.3}
methods:
  - tfidf-svm
  - stack
  - "centroid.Centroid:view=tfidf,name=Centroid"
seeds: 3
columns: [micro_f1, macro_f1]
