"""Prompts, assembled from a domain's files and from nothing but the fields that a stage reads."""

import json
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from pydantic_core import to_jsonable_python

from hourglass.errors import UserError, is_users
from hourglass.files import read_text
from hourglass.graph.stage import Stage
from hourglass.state import Feedback, Request

_SHARED = ("task", "queries")
"""These open the prompt, so that a provider can cache them across stages and samples."""


def read_prompts(folders: Iterable[Path]) -> dict[str, str]:
    """Every prompt file by its relative name. A later folder overrides an earlier one, file by file."""
    files = {}
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"{folder}: there is no such folder of prompts.")
        for path in sorted(folder.rglob("*.md")):
            files[path.relative_to(folder).as_posix()] = read_text(path).replace("\r\n", "\n")
    return files


class Prompts:
    def __init__(self, files: Mapping[str, str], domain: Any) -> None:
        self.files = files
        self.domain = domain
        self._briefs: dict[Stage, str] = {}
        self._jinja = jinja2.Environment(
            loader=jinja2.FunctionLoader(lambda name: (files[name], name, None) if name in files else None),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, /, **variables: Any) -> str:
        with self._naming_the_line():
            return self._jinja.get_template(name).render(domain=self.domain, **variables).strip()

    def proofread(self) -> None:
        """Parse every file, also those that are first needed after calls have been paid for."""
        with self._naming_the_line():
            for name, text in self.files.items():
                self._jinja.parse(text, name, name)

    @contextmanager
    def _naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except jinja2.TemplateNotFound as error:
            raise UserError(f"There is no prompt file {error.name}.") from None
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            places = [frame for frame in frames if frame.filename in self.files or is_users(frame.filename)]
            if not places or places[-1].filename not in self.files:  # as when the domain's `show` raised it
                raise
            cause = error.message if isinstance(error, jinja2.TemplateError) else error
            raise UserError(f"Prompt file {places[-1].filename}, line {places[-1].lineno}: {cause}") from None

    def brief(self, stage: Stage) -> str:
        """What the stage is to do and to write: the same text for every task."""
        if stage not in self._briefs:
            if stage.prompt is None and f"stages/{stage.name}.md" not in self.files:
                raise UserError(f"Stage {stage.name!r} has no brief. Give it `prompt=`, or add stages/{stage.name}.md.")
            self._briefs[stage] = self.render("stage.md", **vars(stage)) + "\n\n"
        return self._briefs[stage]

    def request(self, stage: Stage, view: Mapping[str, Any]) -> Request:
        """Each field is a part of its own, so that the journal stores its text once."""
        shared = [field for field in _SHARED if view.get(field)]
        parts = [self.render(f"{field}.md", stage=stage, **{field: view[field]}) + "\n\n" for field in shared]
        parts = [*map(_one_copy, parts), self.brief(stage)]
        for field in stage.reads:
            if field not in _SHARED:
                parts += self._quote(field, view[field])
        parts.append(self.render("closing.md", writes=stage.writes))
        return Request(parts=tuple(parts))

    def _quote(self, field: str, value: Any) -> tuple[str, str, str]:
        if isinstance(value, Feedback):
            value = value.text
        elif not isinstance(value, str):
            value = json.dumps(to_jsonable_python(value), ensure_ascii=False)
        if field == "artifact" and self.domain.language:
            newline = "" if value.endswith("\n") else "\n"
            return f"<artifact>\n```{self.domain.language}\n", value, f"{newline}```\n</artifact>\n\n"
        return f"<{field}>\n", value, f"\n</{field}>\n\n"


@lru_cache(maxsize=512)
def _one_copy(text: str) -> str:
    """Samples of one task that are in flight together then hold its text once."""
    return text
