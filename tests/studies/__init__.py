"""The measurements quoted in docs/, other than speed. They are not tests, and CI does not run them."""
