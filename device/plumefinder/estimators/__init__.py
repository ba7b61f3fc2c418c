"""The estimator protocol and the estimators that ship with the product."""
