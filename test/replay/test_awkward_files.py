"""The outside files that were made after users' reports. Each kind has tests of its own too."""

import pytest

from axvlm_ros.dispatch import Settings, read_params_file
from axvlm_ros.replay import scene_at


@pytest.fixture
def halves(test_data):
    """The colours in the middle of a frame's left and right halves."""

    def halves(name, seconds=0.0, **camera):
        values = {f'camera.front.{key}': value for key, value in camera.items()}
        scene = scene_at(test_data / 'awkward' / name, Settings.read(values), None, seconds)
        [picture] = scene.pictures()
        height, width = picture.shape[:2]
        return picture[height // 2, [width // 4, 3 * width // 4]].astype(int)

    return halves


@pytest.mark.parametrize(
    'name',
    [
        'cdr_with_trailing_bytes', 'foxglove_compressed_video', 'foxglove_json_image',
        'h264_beside_infra', 'h264_compressed_image', 'jpeg_bytes_in_yuv422_image', 'nv24',
        'tiff_transport_rgb8', 'zstd_transport',
    ],
)  # fmt: skip
def test_the_picture_is_red_on_the_left_and_blue_on_the_right(halves, name):
    colours = halves(f'{name}.mcap').ravel().tolist()
    assert colours == pytest.approx([220, 0, 0, 0, 0, 220], abs=35 if name == 'nv24' else 3)


@pytest.mark.parametrize(
    ('name', 'encoding'), [('thermal_with_60C_cup', ''), ('thermal_as_16UC1', 'mono16')]
)
def test_the_person_stands_out_from_the_room(halves, name, encoding):
    room, person = halves(f'{name}.mcap', encoding=encoding)[:, 0]
    assert person - room > 200


@pytest.mark.parametrize(
    ('name', 'seconds', 'grey'),
    [
        ('split_number_first', 2, 20),
        ('first_message_at_time_zero.mcap', 1_700_000_001, 10),
        ('first_message_at_time_zero.mcap#2', 1, 10),
        ('clock_jumps_forward.mcap', 1, 10),
        ('clock_jumps_forward.mcap#2', 1, 40),
        ('clock_goes_back.mcap#1', 1, 10),
        ('clock_goes_back.mcap#2', 1, 60),
    ],
)
def test_a_time_gives_its_frame(halves, caplog, name, seconds, grey):
    assert (halves(name, seconds, detect_blind=False) == grey).all()
    assert ('has 2 parts' in caplog.text) == name.endswith('.mcap')


@pytest.mark.parametrize(
    ('name', 'node', 'values'),
    [
        ('anchors', None, {'max_tokens': 7, 'queue_size': 7}),
        ('general_plus_one_robot', None, {'max_tokens': 7}),
        ('general_plus_one_robot', '/r1/vlm', {'max_tokens': 7, 'camera.front.rotate': 90}),
        ('node_key_twice', None, {'max_tokens': 7, 'camera.front.rotate': 180}),
        ('two_robots', None, {}),
        ('two_robots', '/r2/vlm', {'max_tokens': 9}),
        ('watch_named_on', None, {'watches': ['on'], 'watch.on.question': 'Is the light on?'}),
        ('wildcard_of_another_namespace', None, {'max_tokens': 7}),
        ('wildcard_plus_one_other_node', None, {'camera.front.rotate': 180}),
    ],
)
def test_a_node_gets_only_its_own_parameters(test_data, name, node, values):
    assert read_params_file(test_data / 'awkward' / 'params' / f'{name}.yaml', node) == values
