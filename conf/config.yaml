# The default of every setting. Any key under net, init, norm, algo or train can be swept: net.hidden=4,8,16
defaults:
  - _self_
  - data: digits
  - init: nguyen_widrow
  - norm: auto
  - algo: auto
  - split: random
  - picture: default

data:
  path: null        # your own file; it replaces the built-in set
  test_path: null   # a separate file with the test set
  test_sheet: null  # a sheet with the test set; null detects one by its name; none disables that
  target_path: null # a separate file of targets
  target_sheet: null  # a sheet of targets; null detects one by its name; none disables that
  join: auto        # how separate targets pair with the inputs: the name of an id column, or order
  target: []        # a name, a column number or a [list]; empty is the last column
  inputs: null      # null is every usable column; [a],[a,b] compares sets of inputs
  ignore: []
  task: auto        # or regression, classification
  sheet: null
  missing: []       # codes that mean "missing", such as -999
  suspects: missing # or keep: reads codes such as -999 as numbers, and trains on every outlying target
  categorical: []   # numeric columns that are categorical
  encoding: null
  transpose: auto   # true if each column of the file is a sample, false if each row is
  header: auto      # the number of the row of names, or none
  footer: auto      # or keep: read rows that look like totals or footnotes as data
  time: null        # the column of dates or times; null detects it; or none
  group: []         # rows equal in these columns stay together in every split; empty detects a repeated id; or none
  weight: null      # a column of sample weights
  image: []         # [height,width], when the rows are pixels
  # These can be swept:
  lags: null        # forecast from this many past time steps, or from a [list] of lags
  difference: auto  # differencing of a time series: true, false, auto (non-stationary columns), or targets (only those)
  log: auto         # log transform: auto for a series with multiplicative variance; true also for long-tailed inputs
  features: null    # of images: gradients (null), pixels or zones
  virtual: null     # data augmentation: distorted copies of each training image; null is 2
  bins: null        # piecewise-linear encoding: quantile bins per numeric input; null leaves it to algo=auto
  products: null    # true adds the inputs' squares and products; null leaves it to algo=auto
  skewed_target: floor  # for a skewed non-negative target: floor clips predictions at 0; or log, plain
  bounds: auto      # predictions and intervals are clipped to these: [0,100], [0,null], a pair for each target, or none

split:
  train: null       # a fraction or a number of the training rows; null or 1 is all. It can be swept

net:
  hidden: null        # 8, or [10,5] for two layers, or [] for none; null is 10, and 64 for images
  activation: tansig  # or logsig, lecun_tanh, elliot, satlin, relu, smooth_relu, linear
  output: auto        # linear for regression and softmax for classification, or any activation
  slope: 1.0          # sigmoids compute f(slope * net input)

train:
  epochs: 1000        # the maximum
  goal: 0.0           # stop at this training MSE, in the targets' units
  relative_goal: 0.0  # or at this fraction of the targets' variance, if goal is 0; from_data estimates it
  max_fail: null      # early stopping: epochs without a lower validation error; null depends on algo, 0 is off
  min_grad: null      # stop at this gradient norm; null depends on algo
  min_change: 0.0     # stop when the error decreases by less than this fraction per epoch
  window: 20          # epochs over which that decrease is measured
  time: 0.0           # timeout for one training, in seconds; 0 is no limit
  loss: auto          # cross_entropy for a softmax output, else mse
  weight_decay: 0.0   # L2 regularisation (forgetting factor): adds weight_decay/2 * sum(w^2) to the loss
  noise: 0.0          # standard deviation of noise on the scaled inputs
  noise_copies: 4     # noisy copies of each training row
  flat_spot: 0.0      # added to each sigmoid's derivative; Fahlman used 0.1
  steepness: 1.0      # on a plateau, sigmoids' net inputs are divided by this
  target_margin: null # keeps targets from a bounded output's limits; null is 0, or 0.1 if algo=auto classifies by scg or lbfgs
  first_rows: null    # start on this many rows (more for a large network) and finish on all; null is 0, which is off,
                      # or 2000 for a large table under algo=auto
  class_weight: none  # or balanced, for class imbalance: each class gets the same total weight
  dtype: auto         # the precision of training: float32 is faster; auto takes float64 where rounding could matter

repeats: 10
seed: 0
trials: 0      # points sampled per candidate, from search ranges such as algo.lr=tag(log,interval(1e-4,3))
sampler: sobol # how they are chosen: quasi-randomly, or with tpe from the scores so far
pruner: none   # halving stops weak configurations after a few repeats or epochs, in a search or a grid
blend: false   # true stacks configurations into one ensemble, with weights fitted on the validation set
rank_by: auto  # a metric such as mae, or goal for a time-to-target comparison
baselines: auto  # the fast baselines; all adds forest, boosting and svm; or none, or a [list] of names
jobs: null     # parallel trainings; null is every core
cluster: null  # a Dask scheduler: tcp://HOST:PORT
out: runs
track: true    # log to MLflow
name: null     # names the sweep and its MLflow experiment, which sweeps may share; null is MLFLOW_EXPERIMENT_NAME, if set
tags: {}       # MLflow tags of every run: tags.study=pilot
budget: null   # seconds for the whole command; configurations and slow baselines that would not fit are skipped
cases: {}      # named sets of settings to compare; see sweep/generalisation.yaml
