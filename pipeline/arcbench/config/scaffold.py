"""Write a new project from the files that ship with the package."""

import subprocess
from pathlib import Path

from arcbench.core import files
from arcbench.core.errors import ArcbenchError, suggest

TEMPLATE = Path(__file__).parent / "template"
# Under its own name, DVC would take the template for a second pipeline wherever arcbench lies inside a repository.
SHIPPED = {"Snakefile": "Snakefile", "dvc.yaml": "dvc.yaml.in", ".dvc/plots/rhae.json": "rhae.json"}
SMALL_FILES = {
    ".gitignore": "/.arcbench/\n/.snakemake/\n/.venv/\n/.env\n/environment_files\n/reports/\n/results/*\n"
    "!/results/ledger.jsonl\n!/results/external.jsonl\n/recordings/\n/scorecards/\n/dvc_plots/\n",
    ".gitattributes": "results/*.jsonl merge=union\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}


def studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((TEMPLATE / "studies").glob("*.yaml"))}


def create_project(folder: Path, study: str = "offline") -> None:
    if study not in studies():
        raise ArcbenchError(f"There is no study '{study}'. {suggest(study, studies())}")
    contents = {name: (TEMPLATE / source).read_text() for name, source in SHIPPED.items()}
    contents |= {str(path.relative_to(TEMPLATE)): path.read_text() for path in TEMPLATE.glob("profiles/*/*")}
    contents["params.yaml"] = studies()[study].read_text()
    if taken := [name for name in contents if (folder / name).exists()]:
        raise ArcbenchError(f"{folder / taken[0]} is already there, and nothing was changed. Choose another folder.")
    for name, content in contents.items():
        files.write(folder / name, content)
    for name, content in SMALL_FILES.items():
        path = folder / name
        if not path.exists():
            files.write(path, content)
        elif not name.startswith(".dvc/"):
            files.write(path, f"{path.read_text().rstrip()}\n{content}")
    # DVC needs a git repository, and so does the ledger.
    if subprocess.run(["git", "rev-parse"], cwd=folder, capture_output=True).returncode:
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True, capture_output=True)
