# The F-score paper's combination on Reuters-21578 (ApteMod), tuned for micro F1. The corpus comes
# with mlf, as term counts:
#
#     mlf train --config reuters.yaml

train: builtin:reuters

# The paper's features: counts without stop words and single-document words; rows sum to 1.
min_df: 2
weighting: counts
normalize: sum

method: mc
learners: [lrm-l, svm]
target: micro
solver: liblinear
