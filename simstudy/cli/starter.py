"""`action=init`: a small working project to start from."""

from pathlib import Path

from simstudy.cli.command import Command
from simstudy.errors import SettingError

_TEMPLATE = Path(__file__).with_name("template")


def write_project(command: Command) -> None:
    for each in command.arguments:
        if each.key not in ("action", "output"):
            raise SettingError(each.key, each.value, "action=init takes only `output`, the project's folder")
    folder = Path(command.options["output"] or ".")
    for source in sorted([*_TEMPLATE.rglob("*.py"), *_TEMPLATE.rglob("*.yaml")]):
        path = folder / source.relative_to(_TEMPLATE)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(source.read_bytes())
            print(f"wrote {path}")
        except FileExistsError:
            print(f"kept  {path}, which exists")
    place = "" if folder == Path() else f" in {folder}"
    print(f"Run it{place} with: python -m simstudy experiment=my_study")
