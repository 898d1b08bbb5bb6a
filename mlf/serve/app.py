"""The web application: its routes, its middleware, and each kind of client's form of error."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Scope

from mlf.errors import ConfigError, MlfError, suggestion
from mlf.serve import annif, label_studio, metrics, routes
from mlf.serve.current import Current
from mlf.serve.guard import Guard, SiteGuard
from mlf.serve.schema import Refusal, from_body, validated
from mlf.serve.sites import AllowedSites


def make_app(
    runs: Current | Sequence[Current], token: str | None = None, sites: AllowedSites | None = None
) -> ASGIApp:
    """Serve each run under its folder's name, and the first one at the top level too."""
    projects: dict[str, Current] = {}
    for run in runs if isinstance(runs, Sequence) else [runs]:
        if projects.setdefault(run.project, run) is not run:
            raise ConfigError(
                f"two runs are called {run.project!r}; rename one folder, or give a symbolic link "
                "to it that has another name"
            )

    def requested_run(request: Request) -> Current:
        name = request.path_params.get("project") or next(iter(projects))
        if name not in projects:
            raise Refusal(None, f"Project {name!r} not found{suggestion(name, projects)}", 404)
        return projects[name]

    def answer(operation: routes.Operation, request: Request) -> routes.Answer:
        run, given = requested_run(request), request.query_params
        if operation.body:
            given = validated(operation.body, from_body(request["body"]))
        served = run.get()
        content = operation.function(served, given) | {"model_version": served.version}
        if operation.function is routes.health:
            asked = [run] if request.path_params else projects.values()
            content["stale"] = any(each.get() and each.problem for each in asked)
        return content

    def of_project(function: Callable[..., Any]) -> Callable[[Request], Any]:
        return lambda request: function(requested_run(request).get(), request)

    def of_all(function: Callable[..., Any]) -> Callable[[Request], Any]:
        return lambda _: function([run.get() for run in projects.values()])

    table = [
        *(
            _route(x.method, f"{prefix}/{x.function.__name__}", partial(answer, x), x.status)
            for x in routes.OPERATIONS
            for prefix in ("", "/runs/{project}")
        ),
        _route("POST", "/v1/projects/{project}/suggest", of_project(annif.suggest)),
        _route("POST", "/v1/projects/{project}/suggest-batch", of_project(annif.suggest_batch)),
        _route("POST", "/v1/projects/{project}/learn", of_project(annif.learn)),
        _route("GET", "/v1/projects/{project}", of_project(annif.project)),
        _route("GET", "/v1/projects", of_all(annif.projects)),
        _route("GET", "/v1/vocabs", of_all(annif.vocabs)),
        _route("GET", "/v1/", lambda _: annif.INFO),
        _route("GET", "/v1", lambda _: annif.INFO),
        _route("GET", "/metrics", of_all(metrics.report)),
        _route("GET", "/openapi.json", lambda _: routes.openapi()),
    ]
    handlers = dict.fromkeys((HTTPException, MlfError), _refuse_for)
    app: ASGIApp = Guard(Starlette(routes=table, exception_handlers=handlers), token, _refuse)
    sites = sites or AllowedSites()
    if sites.origins:  # Outside the guard, because a browser's preflight request has no token.
        app = CORSMiddleware(app, sites.origins, ("GET", "POST"), allow_headers=("*",))
    return metrics.Measured(SiteGuard(app, sites, _refuse))


def _route(method: str, path: str, function: Callable[[Request], Any], status: int = 200) -> Route:
    def respond(request: Request) -> Response:
        content = function(request)
        return content if isinstance(content, Response) else _json(content, status)

    async def endpoint(request: Request) -> Response:
        request.scope["template"] = path
        return await asyncio.get_running_loop().run_in_executor(None, respond, request)

    return Route(path, endpoint, methods=[method])


def _json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


async def _refuse_for(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Refusal(None, error.detail, error.status_code)
    return _refuse(request.scope, error if type(error) is Refusal else Refusal(None, str(error)))


def _refuse(scope: Scope, refusal: Refusal) -> Response:
    if scope["path"].split("/")[1:2] == ["v1"]:
        response = annif.refuse(refusal)
    elif instead := label_studio.instead_of(refusal, scope):
        response = _json(instead)
    else:
        response = _json({"error": str(refusal), "field": refusal.field}, refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
