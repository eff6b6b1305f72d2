"""Model inspection: feature importance, feature effects, SHAP values and input optimisation.

Where possible, a model is evaluated only at combinations of inputs that lie within its applicability domain.
"""
