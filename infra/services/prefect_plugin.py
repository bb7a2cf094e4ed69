"""A plugin for the stock `prefect` command, whose settings have no way around a proxy. `prefect.toml` enables it."""

from prefect.plugins import HookContext, SetupResult, register_hook

from infra.proxy import direct_to_loopback


@register_hook
def setup_environment(*, ctx: HookContext) -> SetupResult:
    return SetupResult(env=direct_to_loopback())
