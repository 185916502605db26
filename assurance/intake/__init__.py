"""Read queue files. Every row comes out, as an item or as the reason why it is none.

From bytes up: `files` tells the kind and gives records (`lines`, `json_text`, `table`, `workbook`);
`exports` unpacks those that hold several answers (`turns`, `traces`); `formats` says which field is
which; `rows` makes the item (`cells`, `habits`); and `queue` settles what concerns the whole file.
"""

from assurance.intake.reader import read_queue, read_table, require_class
from assurance.intake.records import Options, Record
from assurance.intake.rows import Row

__all__ = ["Options", "Record", "Row", "read_queue", "read_table", "require_class"]
