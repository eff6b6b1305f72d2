# Conjugate gradients with a line search (traincgp, traincgf, traincgb).
name: cg
variant: polak_ribiere  # or fletcher_reeves, powell_beale
