"""What `feedctl train --set` may make of the camera and sound networks."""

import pytest

from feedctl.errors import BadValueError
from feedctl_export.task import find_task
from feedctl_export.weights import changed


@pytest.mark.parametrize(
    ("model", "name", "value", "cause"),
    [
        ("hunger", "side_px", "0", "^side_px must be 1 or more"),
        ("hunger", "stem", "16,-1", "^stem must be 1 or more"),
        ("hunger", "widths", "16,32,64", "one number for every stage"),
        ("hunger", "heads", "3,3", "multiple of its stage's heads"),
        ("hunger", "deformable", "5", "Stage 5"),
        ("hunger", "offset_kernels", "4,4,4,4", "odd"),
        ("audiovisual", "fusion_heads", "5", "must divide"),
        ("audiovisual", "window_s", "3", "under clip_s"),
    ],
)
def test_a_size_that_makes_no_network_is_refused_with_its_cause(model, name, value, cause):
    task = find_task(model)
    with pytest.raises(BadValueError, match=cause):
        task.build(changed(task.config(paper=False), {name: value}), ("a", "b"))
