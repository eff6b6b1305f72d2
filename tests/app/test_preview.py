from unittest import mock

import numpy as np
import pandas as pd

from bpexp.app.preview import load_preview
from bpexp.io.formats import dispatch


def test_file_is_parsed_once_until_a_setting_changes_how_it_is_read(upload_frame, workspace):
    form = upload_frame(pd.DataFrame(np.random.default_rng(27).normal(size=(40, 3)), columns=["a", "b", "y"]))
    with mock.patch.object(dispatch, "read_delimited_text", wraps=dispatch.read_delimited_text) as parse:
        assert load_preview(form, workspace).data.dataset.x.shape == (40, 2)
        assert load_preview(form.update({"data.ignore": "a"}), workspace).data.dataset.x.shape == (40, 1)
        assert parse.call_count == 1
        assert load_preview(form.update({"data.encoding": "latin-1"}), workspace).error is None
        assert parse.call_count == 2
