"""Two uploaded runs through the release gate, under the server's policy.

Uploads are data. The runs reach the gate as bytes and the suite already parsed, and the actions that a run
claims are not looked for, so no upload makes the server import, run, fetch or open anything.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.responses import HTMLResponse

from assurance._util.json_schema import keywords_in
from assurance._util.yaml_file import read_mapping
from assurance.errors import InputError
from assurance.gate import Suite, load_suite, render_page, run_gate
from assurance.gate.page import CONTENT_SECURITY_POLICY
from assurance.intake import Options, Row
from assurance.pipeline.assessor import Assessor

# With these, a schema of a few bytes could keep the server busy for ever.
_UNBOUNDED = frozenset(("pattern", "patternProperties", "$ref", "$dynamicRef", "$recursiveRef"))


def compared(
    assessor: Assessor,
    baseline: bytes,
    candidate: bytes,
    suite: Suite,
    data_class: str | None,
    options: Options,
) -> HTMLResponse:
    result = run_gate(
        baseline,
        candidate,
        suite,
        policy=assessor.policy,
        as_of=assessor.today(),
        data_class=data_class,
        observe=False,
        **options,
    )
    headers = {"content-security-policy": f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'"}
    return HTMLResponse(render_page(result.packet), headers=headers)


def suite_of_ids(baseline: list[Row]) -> Suite:
    """With no suite, each case of the baseline is expected again, and to go out."""
    if not (ids := dict.fromkeys(row.item.id for row in baseline if row.own_id and not row.problem)):
        raise InputError("answers are paired by a column `id`; give both files one")
    return load_suite({"cases": [{"case_id": id} for id in ids]})


def uploaded_suite(content: bytes, most: int) -> Suite:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "suite.yaml")).write_bytes(content)
        try:
            suite = load_suite(read_mapping(path, InputError))
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the suite")) from None
    if len(suite.cases) > most:
        raise InputError(f"a suite may have {most:,} cases here; use `assure gate` for more")
    for expected in (suite.defaults, *(case.expectation for case in suite.cases)):
        for schema in (
            expected.output_schema or {},
            *expected.tool_args.values(),
            *expected.tool_results.values(),
        ):
            if word := next((word for word in keywords_in(schema) if word in _UNBOUNDED), None):
                raise InputError(f"an uploaded suite's schemas cannot use `{word}`; use `assure gate` for it")
    return suite
