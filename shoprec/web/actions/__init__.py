"""The dashboard's set-up pages and actions. Each form posts to its own path, which redirects to a page."""

from shoprec.web.actions import connect, data, downloads, items, settings, tasks, uploads, users

ROUTERS = [module.router for module in (connect, data, downloads, items, settings, tasks, uploads, users)]
