"""Sends an email, and translates SMTP failures into messages for users."""

from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPResponseException

from django.core.mail import EmailMessage


class MailError(Exception):
    """An email was not accepted. The message states the cause and is shown to users."""


class PermanentMailError(MailError):
    """The mail server refused the recipient or the content with a 5xx reply, so a retry cannot succeed."""


def send_email(message: EmailMessage) -> None:
    """Send `message`, which has one recipient: smtplib raises no error if only some of several are refused."""
    try:
        message.send()
    except SMTPRecipientsRefused as error:
        raise _build_reply_error(*next(iter(error.recipients.values())), concerns_message=True) from None
    except SMTPResponseException as error:
        # A refused login or sender is a configuration error, which the operator may correct before the next attempt.
        concerns_message = isinstance(error, SMTPDataError)
        raise _build_reply_error(error.smtp_code, error.smtp_error, concerns_message) from None
    except OSError as error:
        raise MailError(f"The mail server did not take it: {error.strerror or error}") from None


def _build_reply_error(code: int, reply: bytes | str, concerns_message: bool) -> MailError:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    error_class = PermanentMailError if concerns_message and code >= 500 else MailError
    return error_class(f"The mail server answered {code}: {' '.join(text.split())}")
