from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BaseInlineFormSet
from django.http import HttpRequest

from .models import AuditEntry, Membership, Organisation, Token, User
from .roles import Role
from .services.tokens import revoke_token

admin.site.unregister(Group)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin):
    list_display = ["email", "name", "is_active", "is_staff", "last_login"]
    list_filter = ["is_active", "is_staff"]
    search_fields = ["email", "name"]
    ordering = ["email"]
    fieldsets = [(None, {"fields": ["email", "name", "password", "is_active", "is_staff", "is_superuser"]})]
    add_fieldsets = ((None, {"fields": ["email", "name", "usable_password", "password1", "password2"]}),)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "email" in form.changed_data:
            obj.register_email()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *deletion_summary, protected = super().get_deleted_objects(objs, request)
        owners = Membership.objects.filter(role=Role.OWNER)
        organisations_with_other_owners = owners.exclude(user__in=objs).values("organisation")
        last_owners = owners.filter(user__in=objs).exclude(organisation__in=organisations_with_other_owners)
        return *deletion_summary, [
            *protected,
            *(f"The last ownership of {member.organisation}" for member in last_owners),
        ]


class MembershipFormSet(BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        remaining_members = [form.instance for form in self.forms if not form.cleaned_data.get("DELETE")]
        if not any(member.role == Role.OWNER and member.sites is None for member in remaining_members):
            raise ValidationError("An organisation needs an owner.")


class MembershipInline(admin.TabularInline):
    model = Membership
    formset = MembershipFormSet
    fields = ["user", "role", "sees_positions"]
    autocomplete_fields = ["user"]
    extra = 0


@admin.register(Organisation)
class OrganisationAdmin(admin.ModelAdmin):
    list_display = ["name", "created_at"]
    search_fields = ["name"]
    inlines = [MembershipInline]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # The default lists every related chunk and position, and requires the delete permission for each model.
        return [f"{organisation}, with all of its sites, history and files" for organisation in objs], {}, set(), []


class ReadOnlyAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "organisation", "kind", "user", "last_used_at", "expires_at", "revoked_at"]
    list_filter = ["kind"]
    search_fields = ["name", "prefix", "organisation__name"]
    actions = ["revoke"]

    @admin.action(description="Revoke the selected tokens", permissions=["delete"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        for token in tokens:
            revoke_token(token)


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["time", "organisation", "actor", "action", "target"]
    search_fields = ["actor", "action", "target", "organisation__name"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
