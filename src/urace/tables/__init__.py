"""Users' files: from their bytes to a table, and from a table to labels and candidates."""

from urace.tables._api import read_scores
from urace.tables._classes import ClassNames, has_twins, spellings
from urace.tables._file import InputFile, local_file
from urace.tables._files import matching
from urace.tables._labels import GAP, as_keys, class_key, plain_pair
from urace.tables._layout import looks_like_number
from urace.tables._numbers import as_numbers, kind
from urace.tables._per_class import gather_classes
from urace.tables._read import WORKBOOKS, read_table
from urace.tables._request import Request, find_all, matches
from urace.tables._scores import Scores, load_scores
from urace.tables._suspicions import suspicions
from urace.tables._table import (
    TICKET,
    FileError,
    NoRows,
    Table,
    about_file,
    find_name,
    first,
    folded,
)
from urace.tables._workbook import read_tabs
from urace.tables.arguments import classes, decimal
from urace.tables.columns import (
    is_per_class,
    label_choices,
    left_out,
    only_label,
    other_use,
    why_no_models_unlabelled,
)
