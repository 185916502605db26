"""An MCP server whose tools return the results in a JSON file, each in one of the forms that servers use."""

import json
import sys
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

RESULTS = json.loads(Path(sys.argv[1]).read_text())
server = MCPServer("library", log_level="WARNING")


@server.tool(structured_output=False)
def as_blocks(case: int):
    """A block of text, or one for each element of a list."""
    return RESULTS[case]


@server.tool()
def as_both(case: int) -> dict[str, Any] | list[Any] | str:
    """Blocks, and the same again as structured content."""
    return RESULTS[case]


@server.tool()
def as_structure(case: int) -> CallToolResult:
    """Structured content, with a block that only announces it."""
    result = RESULTS[case] if isinstance(RESULTS[case], dict) else {"result": RESULTS[case]}
    return CallToolResult(content=[TextContent(type="text", text="Here it is.")], structured_content=result)


@server.tool()
def as_error(case: int) -> CallToolResult:
    """A block of text in a result that reports a failure."""
    return CallToolResult(content=[TextContent(type="text", text=json.dumps(RESULTS[case]))], is_error=True)


server.run()
