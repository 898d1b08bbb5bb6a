# Logistic regression weighted by the relative density ratio, on Reuters-21578 (ApteMod):
#
#     mlf train --config reuters-density-ratio.yaml
#
# Cross-validation chooses alpha and C for macro F1, and uLSIF's bandwidth and penalty for each
# label. If reweighting does not help, it chooses alpha 1, which is plain logistic regression.
# To force reweighting, give --set options.alpha=0.1.

train: builtin:reuters

method: density-ratio
target: macro
