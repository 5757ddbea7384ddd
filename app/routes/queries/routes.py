"""All the query routes, in one flat router: each level of nesting would cost every request some time."""

from fastapi import APIRouter

from app.routes.queries import attribute_routes, measure_routes, openai_routes, ranking_routes
from app.routes.queries.running import sharing_fairly

_MODULES = (ranking_routes, measure_routes, openai_routes, attribute_routes)

router = APIRouter(routes=[route for module in _MODULES for route in module.router.routes], lifespan=sharing_fairly)
