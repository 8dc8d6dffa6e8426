import axvlm_ros
from axvlm_ros import engine


def test_the_types_of_an_answer_and_cancel_import_from_the_top():
    for name in ('Answer', 'Usage', 'Region', 'Roi', 'Cancel'):
        assert name in axvlm_ros.__all__
        assert getattr(axvlm_ros, name) is getattr(engine, name)
