"""The benchmarks' network in other libraries: tanh hidden units and a linear output layer, in float32."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

warnings.simplefilter("ignore", ConvergenceWarning)


def make_sklearn_trainer(problem, epochs, batch_size=None):
    """Return a timed function for plain gradient descent, scikit-learn's fastest epoch. It has no Rprop."""
    model = MLPRegressor(
        hidden_layer_sizes=problem.topology.layer_sizes[1:-1],
        activation="tanh",
        solver="sgd",
        momentum=0.0,
        nesterovs_momentum=False,
        alpha=0.0,
        batch_size=batch_size or len(problem.inputs),
        shuffle=batch_size is not None,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    inputs, targets = problem.inputs.astype("float32"), problem.targets.squeeze().astype("float32")
    return lambda: model.fit(inputs, targets).n_iter_


def build_torch_network(problem):
    """Return the problem's network as a `torch.nn.Sequential`, with Nguyen-Widrow initial weights."""
    import torch

    modules = []
    for layer in problem.topology.split_weights(torch.tensor(problem.sample_weights())):
        linear = torch.nn.Linear(layer.shape[1] - 1, len(layer))
        linear.load_state_dict({"weight": layer[:, :-1], "bias": layer[:, -1]})
        modules += [linear, torch.nn.Tanh()]
    return torch.nn.Sequential(*modules[:-1])
