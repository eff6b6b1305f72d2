# 500 steps of the chaotic Mackey-Glass series, for forecasting.
name: mackey_glass
