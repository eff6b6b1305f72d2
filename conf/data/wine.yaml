# 178 wines of 3 cultivars (Forina, UCI).
name: wine
