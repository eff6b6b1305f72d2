# @package _global_
# Does a second or third hidden layer help, and is one needed at all?
hydra:
  sweeper:
    params:
      net.hidden: "[],8,16,[8,8],[16,8],[16,16],[8,8,8]"
