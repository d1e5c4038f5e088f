"""The functions of the API that change results. They join the core to the course's pages."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from nanaref.course.feedback import refresh_private_pages
from nanaref.errors import api_function
from nanaref.tournament import appeals, run
from nanaref.tournament.results import Results

P = ParamSpec("P")


def _with_private_pages(publishing: Callable[P, Results]) -> Callable[P, Results]:
    @functools.wraps(publishing)
    def publish_all(*arguments: P.args, **keywords: P.kwargs) -> Results:
        results = publishing(*arguments, **keywords)
        refresh_private_pages(results.folder)
        return results

    return api_function(publish_all)


run_tournament = _with_private_pages(run.run_tournament)
appeal = _with_private_pages(appeals.appeal)
