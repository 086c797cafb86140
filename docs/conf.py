"""The manual as a site. From the repository's root: `sphinx-build -EW -c docs . site`.

The README is the front page and its tables of pages are the navigation, so no page needs anything
but plain Markdown. Each public name gets a page, made from its docstring.
"""

import inspect
import re
import shutil
from operator import attrgetter
from pathlib import Path
from typing import Literal, get_args, get_origin

from docutils import nodes
from sphinx.addnodes import pending_xref

import blockband as bb

API = Path(__file__).parent / "api"  # written afresh by each build
INNER = ["kernels.BlockMoments", "kernels.block_moments"]
INNER += ["reference.summarize", "reference.summarize_groups", "reference.curves"]

project = html_title = "blockband"
release = bb.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs", "docs/**"]
default_role = "code"
smartquotes_action = "D"  # dashes only, so that a quoted option can be copied
myst_heading_anchors = 3

autodoc_typehints = "none"  # the docstrings say in words what the long unions allow
napoleon_use_ivar = True
napoleon_attr_annotations = False
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_copy_source = html_show_copyright = html_show_sphinx = False


def api_pages():
    """The title and directive of each, by a path that differs from the others in more than case."""
    pages = {"blockband": ("The examples' rows", ".. automodule:: blockband")}
    names = [name for name in bb.__all__ if not inspect.ismodule(getattr(bb, name))]
    for name in [*sorted(names, key=lambda name: name[0].isupper()), *INNER]:
        value, path = attrgetter(name)(bb), f"blockband.{name}"
        if inspect.isclass(value):
            pages[f"class-{name}"] = name, class_directive(value, path)
        elif inspect.ismodule(value):
            pages[name] = name, f".. automodule:: {path}\n   :members:"
        else:
            pages[name] = name, f".. autofunction:: {path}"
    return pages


def class_directive(owner, path):
    """Only an Accumulator is made by users, so no other class shows its arguments."""
    lines = [f".. autoclass:: {path}{'' if owner is bb.Accumulator else '()'}"]
    members = dict.fromkeys(  # but not the fields, which the class's docstring lists
        name
        for base in owner.__mro__
        if base.__module__.startswith("blockband")
        for name in vars(base)
        if not name.startswith("_") and name not in inspect.get_annotations(base)
    )
    methods = [name for name in members if callable(getattr(owner, name))]
    lines += [f".. autoattribute:: {name}" for name in members if name not in methods]
    lines += [f".. automethod:: {name}" for name in methods]
    return "\n\n   ".join(lines)


def write_api_pages(app):
    shutil.rmtree(API, ignore_errors=True)
    API.mkdir()
    for page, (title, directive) in api_pages().items():
        (API / f"{page}.rst").write_text(f"{title}\n{'=' * len(title)}\n\n{directive}\n", "utf-8")


def add_navigation(app, page, source):
    if page == root_doc:
        manual = source[0].partition("\n## Manual\n")[2]
        for caption, table in re.findall(r"(?m)^### (.+)\n\n((?:\|.*\n)+)", manual):
            source[0] += toctree(re.findall(r"\]\((.+?)\.md\)", table), f":caption: {caption}")
        pages = sorted(f"docs/{path.stem}" for path in API.parent.glob("*.md"))
        source[0] += toctree(page for page in pages if f"({page}.md)" not in manual)
    elif page == "docs/api":
        source[0] += toctree(f"api/{name}" for name in api_pages())


def toctree(pages, option=""):
    return "\n".join(["", "```{toctree}", ":hidden:", option, "", *pages, "```", ""])


def list_choices(app, kind, name, value, options, lines):
    """Show the words that a parameter takes, where it takes nothing else."""
    if kind not in ("function", "method"):
        return
    for parameter in inspect.signature(value).parameters.values():
        if get_origin(parameter.annotation) is Literal:
            choices = ", ".join(f'``"{word}"``' for word in get_args(parameter.annotation))
            field = f":param {parameter.name}:"
            place = next(i for i, line in enumerate(lines) if line.startswith(field))
            lines.insert(place, f":type {parameter.name}: {choices}")


def link_names(app, tree):
    """Link code such as `bb.load` or `Summary.fit` to its page, if it has one."""
    for code in list(tree.findall(nodes.literal)):
        name = re.fullmatch(r"(?:bb\.|(?=[A-Z]|summarize|curve_))([\w.]+)(\(\))?", code.astext())
        if name and not isinstance(code.parent, pending_xref | nodes.reference | nodes.title):
            target = f"blockband.{name[1]}"
            link = pending_xref("", refdomain="py", reftype="obj", reftarget=target)
            code.replace_self(link)
            link += code


def write_front_page(app, error):
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("builder-inited", write_api_pages)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-docstring", list_choices)
    app.connect("doctree-read", link_names)
    app.connect("build-finished", write_front_page)
