import re
from pathlib import Path

from setuptools import find_namespace_packages, find_packages, setup

ROOT = Path(__file__).parent


def read(name):
    return (ROOT / name).read_text(encoding='utf-8')


def requirements(name):
    return [
        line.partition('#')[0].strip() for line in read(f'requirements/{name}.txt').splitlines()
    ]


config_folders = find_namespace_packages('configs', exclude=['*__pycache__'])

setup(
    name='reidkit',
    version=re.search(r"__version__ = '(.+)'", read('reidkit/__init__.py'))[1],
    description='Train re-identification models without target labels',
    long_description=read('README.md'),
    long_description_content_type='text/markdown',
    python_requires='>=3.11,<3.14',  # mmengine fails on 3.14
    packages=[
        *find_packages(include=['reidkit', 'reidkit.*']),
        'reidkit.configs',
        *(f'reidkit.configs.{folder}' for folder in config_folders),
    ],
    package_dir={'reidkit': 'reidkit', 'reidkit.configs': 'configs'},
    package_data={'reidkit': ['py.typed', 'visualization/*.html']},
    install_requires=requirements('runtime'),
    extras_require={name: requirements(name) for name in ('gpu', 'export')}
    | {'test': requirements('test') + requirements('export')},
    entry_points={'console_scripts': ['reidkit = reidkit.cli:main']},
)
