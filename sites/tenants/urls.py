from django.urls import include, path
from rest_framework.routers import SimpleRouter

from .api import account, audit, invitations, members, tokens

router = SimpleRouter(use_regex_path=False)
router.register("members", members.MemberViewSet, "member")
router.register("invitations", invitations.InvitationViewSet, "invitation")
router.register("tokens", tokens.TokenViewSet, "token")
router.register("audit", audit.AuditViewSet, "audit")

urlpatterns = [
    path("server/", account.ServerView.as_view()),
    path("me/", account.MeView.as_view()),
    path("invitations/preview/", invitations.InvitationPreviewView.as_view()),
    path("invitations/accept/", invitations.InvitationAcceptView.as_view()),
    path("organisations/", account.NewOrganisationView.as_view()),
    path("organisations/<uuid:organisation>/", account.OrganisationDetailView.as_view()),
    path("organisations/<uuid:organisation>/leave/", members.LeaveView.as_view()),
    path("organisations/<uuid:organisation>/", include(router.urls)),
]
