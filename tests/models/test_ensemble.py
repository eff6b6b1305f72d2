import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bpexp.errors import InputError
from bpexp.storage.model_store import load_model, save_model


def test_blend_predicts_weighted_mean_of_components(cases):
    model = cases["blend"].model
    table = cases["blend"].table
    first, second = (component.predict_per_network(table).mean(axis=0) for component in model.components)
    assert model.is_blend
    assert [component.weight for component in model.components] == [1.0 - 0.3, 0.3]
    assert model.network_weights.sum() == pytest.approx(1)
    assert model.predict_raw_from_table(table) == pytest.approx(0.7 * first + 0.3 * second)


def test_best_network_of_blend_has_weight_one(cases):
    model = cases["blend"].model
    (component,) = model.select_best_network().components
    assert component.networks == model.components[0].networks[:1]
    assert component.weight == 1.0


def test_component_weights_survive_storage_exactly(cases, tmp_path):
    second_component = cases["blend"].model.components[1]
    other_components = [replace(second_component, weight=weight) for weight in (0.1, 0.2, 1 / 3)]
    model = cases["all_tansig"].model.blend_with(other_components)
    save_model(model, tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model").network_weights, model.network_weights)


def test_regression_model_has_no_classes_or_probabilities(cases):
    model = cases["one_input"].model
    assert model.class_codes == ()
    assert model.output_count == 1
    assert not hasattr(model, "classes_")
    with pytest.raises(InputError):
        model.predict_proba([[0.0]])


def test_single_rows_match_a_batch_on_any_thread(cases):
    for case in cases.values():
        table = case.table[-8:]
        with ThreadPoolExecutor(4) as executor:
            by_row = list(executor.map(case.model.predict_raw_from_table, table[:, None]))
        expected = case.model.predict_raw_from_table(table)
        np.testing.assert_allclose(np.vstack(by_row), expected, rtol=1e-9, atol=1e-12)


def test_model_pickles_after_predicting(cases):
    case = cases["blend"]
    expected = case.model.predict_raw_from_table(case.table)
    restored_model = pickle.loads(pickle.dumps(case.model))
    np.testing.assert_array_equal(restored_model.predict_raw_from_table(case.table), expected)
