from importlib.metadata import version

from .variables import env

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "sites.tenants.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["sites.core.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "sites.core.api.pagination.Pagination",
    "DEFAULT_THROTTLE_CLASSES": ["sites.core.api.throttling.FixedWindowThrottle"],
    "DEFAULT_SCHEMA_CLASS": "sites.core.api.schema.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
DRF_STANDARDIZED_ERRORS = {"EXCEPTION_HANDLER_CLASS": "roomwave.web.outages.ExceptionHandler"}

REQUESTS_PER_MINUTE = {
    "anonymous": env.int("ROOMWAVE_ANONYMOUS_RATE_LIMIT", 120),
    "signed_in": env.int("ROOMWAVE_RATE_LIMIT", 3000),
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Roomwave API",
    "DESCRIPTION": (
        "Make a token in the dashboard, and send it as `Authorization: Bearer TOKEN`. "
        "Each operation names the permission that it needs. Lengths are metres."
    ),
    "VERSION": version("roomwave"),
    "SCHEMA_PATH_PREFIX": r"/api/v1/((organisations/\{organisation\}|sites/\{site\})/(?=.))?",
    "COMPONENT_SPLIT_REQUEST": True,
    "DEFAULT_GENERATOR_CLASS": "sites.core.api.schema.SchemaGenerator",
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "sites.core.api.schema.convert_nullable_fields",
    ],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "docExpansion": "none", "validatorUrl": None},
    # Choice sets that several fields share, or that share a field name, are named here.
    "ENUM_NAME_OVERRIDES": {
        "AlertKind": "sites.alerts.models.RuleKind",
        "DeliveryStatus": "sites.alerts.models.DeliveryStatus",
        "SiteState": "sites.pipeline.portfolio.states.SiteState",
        "EstimateState": "sites.live.api.ESTIMATE_STATES",
        "RoomState": "sites.live.api.ROOM_STATES",
        "LiveStatus": "sites.live.api.LIVE_STATUSES",
        "SetupStepKey": "sites.pipeline.onboarding.checklist.STEP_KEYS",
        "JobKind": "sites.training.models.JobKind",
        "JobStatus": "sites.training.models.JobStatus",
        "LinkState": "capture_agent.health.STATES",
        "LabelKind": "sites.labeling.models.LabelKind",
        "LabelResultStatus": "sites.labeling.api.serializers.RESULT_STATUSES",
        "LabelSessionKind": "sites.labeling.models.SessionKind",
        "LabelSessionStatus": "sites.labeling.models.SessionStatus",
        "ExclusionCode": "sites.labeling.services.layout.EXCLUSION_CODES",
        "MemberRole": "sites.tenants.roles.Role",
        "Permission": "sites.tenants.roles.Permission",
        "RadioRole": "sites.plans.models.Radio.Role",
        "TokenKind": "sites.tenants.models.Token.Kind",
    },
}
