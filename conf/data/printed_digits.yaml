# Images of printed digits, rendered from the fonts that come with matplotlib.
name: printed_digits
