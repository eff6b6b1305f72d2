# @package _global_
# Which activation suits the hidden units?
hydra:
  sweeper:
    params:
      net.activation: tansig,logsig,lecun_tanh,elliot,satlin,relu,linear
