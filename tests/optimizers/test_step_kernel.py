import pkgutil

import pytest

from bpexp.nn.jit import Kernel, make_record_dtype
from bpexp.optimizers.catalogue import ALGORITHMS
from bpexp.optimizers.precompile import list_kernel_paths
from bpexp.optimizers.step_kernel import STEP_ACCEPTED, jit_step, load_step_kernel
from tests.optimizers.problems import make_algorithm

STATE_DTYPE = make_record_dtype("lr", "update_count")


def run_empty_step(objective, current, state):
    return STEP_ACCEPTED


def read_misspelt_field(objective, current, state):
    return int(state.scalars.view(STATE_DTYPE)[0].update_cuont)


def test_parameters_start_from_algorithm_and_other_fields_at_zero():
    step = jit_step(STATE_DTYPE, parameters=("lr",))(run_empty_step)
    assert step.build_initial_scalars(make_algorithm("gd", lr=0.25)).tolist() == [0.25, 0.0]


def test_literal_setting_starts_as_its_index():
    step = jit_step(make_record_dtype("variant"), parameters=("variant",))(run_empty_step)
    assert step.build_initial_scalars(make_algorithm("rprop", variant="irprop-")).tolist() == [2.0]


def test_parameter_missing_from_algorithm_raises():
    step = jit_step(make_record_dtype("lr_decya"), parameters=("lr_decya",))(run_empty_step)
    with pytest.raises(AttributeError, match="lr_decya"):
        step.build_initial_scalars(make_algorithm("gd"))


def test_parameter_missing_from_state_dtype_raises():
    with pytest.raises(TypeError, match="lr_decay"):
        jit_step(STATE_DTYPE, parameters=("lr", "lr_decay"))(run_empty_step)


def test_setting_omitted_from_parameters_raises():
    step = jit_step(STATE_DTYPE, parameters=())(run_empty_step)
    with pytest.raises(TypeError, match="'lr'"):
        step.build_initial_scalars(make_algorithm("gd"))


def test_misspelt_field_in_step_fails_to_compile():
    step = jit_step(STATE_DTYPE, parameters=("lr",))(read_misspelt_field)
    with pytest.raises(KeyError, match="update_cuont"):
        step.load()


def test_precompiled_paths_resolve_to_kernels_and_include_every_step():
    algorithms = list(ALGORITHMS.values())
    paths = list_kernel_paths((name, "float32") for name in ALGORITHMS)
    kernels = [pkgutil.resolve_name(path.partition("@")[0]) for path in paths]
    assert all(isinstance(kernel, Kernel) for kernel in kernels)
    assert set(kernels) >= set(map(load_step_kernel, algorithms))
