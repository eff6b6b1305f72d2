# 569 tumours, benign or malignant (Wolberg, Street and Mangasarian, UCI).
name: breast_cancer
