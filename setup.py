from pathlib import Path

from setuptools import find_packages, setup

X86_LINUX = '; platform_system == "Linux" and platform_machine == "x86_64"'

CPU = [
    'onnxruntime>=1.23', 'onnx>=1.17', 'filelock>=3.12', 'safetensors>=0.6.2', 'sentencepiece>=0.2',
]  # fmt: skip
BAGS = ['rosbags>=0.11', 'mcap>=1.2', 'zstandard', 'lz4', 'jinja2>=3', 'protobuf>=4.21']
VIDEO = ['av>=16']  # Before FFmpeg 8, H.265 with a lost packet decodes to a wrong picture.
CONSOLE = ['aiohttp>=3.9']
CLUSTER = ['dask[distributed]>=2024.1']
# ROS 2 Kilted as wheels, for a machine with no ROS. A board takes ROS from apt.
ROS = [
    requirement + X86_LINUX
    for requirement in (
        'ros-rclpy[fastrtps]==9.1.2',
        'ros-sensor-msgs~=5.5.1',
        'ros-std-srvs~=5.5.1',
        'ros-diagnostic-msgs~=5.5.1',
        'ros-geometry-msgs~=5.5.1',
        'ros-visualization-msgs~=5.5.1',
    )
]
DEMO = [*CPU, *BAGS, *VIDEO, *CONSOLE, 'scikit-image>=0.21']
FAST_TEST = [*DEMO, 'pytest>=8', 'hypothesis', 'psutil', 'cffi', 'scipy']
TEST = [
    *FAST_TEST, *CLUSTER,
    'ruff~=0.17.8', 'mypy~=2.5.0', 'import-linter>=2.5', 'types-PyYAML',
    'torch==2.13.0', 'py_trees', 'gguf', 'pytest-xdist>=3.5', 'playwright>=1.45',
    'transformers==5.27.1; python_version >= "3.11"',
    'transformers==5.20.2; python_version < "3.11"',
]  # fmt: skip


def files(folder: str) -> tuple[str, list[str]]:
    return f'share/axvlm_ros/{folder}', [str(path) for path in Path(folder).glob('*.*')]


setup(
    name='axvlm_ros',
    version='0.1.0',
    description="Asks a vision-language model what a robot's cameras see.",
    license='Apache-2.0',
    maintainer='axvlm_ros maintainers',
    python_requires='>=3.10',
    packages=find_packages(include=['axvlm_ros*']),
    package_data={'': ['py.typed', '*.html', '*.css', '*.j2', '*.msg', 'static/*']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/axvlm_ros']),
        ('share/axvlm_ros', ['package.xml']),
        files('launch'),
        files('config'),
    ],
    install_requires=[
        'numpy>=1.22',
        'pillow>=10.1',
        'opencv-python-headless>=4.8',
        'ml_dtypes>=0.3',
        'tokenizers>=0.20,<1',
        'huggingface_hub>=0.30',
        'httpx2>=2.14,<3',
        'llguidance>=1.0',
        'jsonschema>=4.18',
        'jsonschema-specifications',
        'referencing',
        'pyyaml>=5.4',
        'typer>=0.16',
        'rich>=13',
    ],
    extras_require={
        'cpu': CPU,
        'bags': BAGS,
        'video': VIDEO,
        'console': CONSOLE,
        'cluster': [*BAGS, *CLUSTER],
        'visualglm': CPU,
        'ros': ROS,
        'demo': DEMO,
        'test-fast': FAST_TEST,
        'test': TEST,
    },
    entry_points={
        'console_scripts': [
            'axvlm = axvlm_ros.cli.__main__:main',
            'vlm_node = axvlm_ros.ros.main:main',
            'vlm_wait = axvlm_ros.ros.tools.wait:main',
        ]
    },
)
