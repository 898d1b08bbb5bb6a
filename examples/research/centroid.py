"""A small estimator to compare with mlf's methods. mlf fits one copy for each label."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Centroid(ClassifierMixin, BaseEstimator):
    """Rocchio's classifier: the mean positive document minus `beta` times the mean negative one."""

    def __init__(self, beta=1.0):
        self.beta = beta

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        positive, negative = X[y == 1].mean(axis=0), X[y == 0].mean(axis=0)
        self.coef_ = positive - self.beta * negative
        self.intercept_ = -self.coef_ @ (positive + negative) / 2
        return self

    def decision_function(self, X):
        return X @ self.coef_ + self.intercept_

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
