# mypy: ignore-errors
# componentize-py generates the modules that this imports.
"""Answers every request with a small JSON document."""

import json

from componentize_py_types import Ok
from wit_world import exports
from wit_world.imports.types import Fields, OutgoingBody, OutgoingResponse, ResponseOutparam


class IncomingHandler(exports.IncomingHandler):
    def handle(self, request, outlet) -> None:
        document = {"path": request.path_with_query(), "squares": [number * number for number in range(100)]}
        response = OutgoingResponse(Fields())
        body = response.body()
        ResponseOutparam.set(outlet, Ok(response))
        with body.write() as stream:
            stream.blocking_write_and_flush(json.dumps(document).encode())
        OutgoingBody.finish(body, None)
