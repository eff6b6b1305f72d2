# 1,797 handwritten digits of 8x8 pixels (Alpaydin and Kaynak, UCI).
name: digits
