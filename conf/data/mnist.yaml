# 70,000 images of handwritten digits (LeCun, Cortes and Burges), downloaded once from OpenML.
name: mnist
