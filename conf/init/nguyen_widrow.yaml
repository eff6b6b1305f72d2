# Nguyen-Widrow (initnw): the hidden units' active regions cover the input range.
name: nguyen_widrow
scale: 1.0  # multiplies every initial weight
