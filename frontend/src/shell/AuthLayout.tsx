import type { ReactNode } from "react";
import { Brand } from "./Brand";

/** Layout of the pages outside an organisation: sign-in, sign-up, invitations and errors. */
export function AuthLayout({
  title,
  description,
  children,
}: {
  title: string;
  description?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <main className="auth-layout">
      <title>{`${title} · Roomwave`}</title>
      <Brand />
      <div className="card">
        <div className="stack tight">
          <h1>{title}</h1>
          {description && <p className="muted">{description}</p>}
        </div>
        {children}
      </div>
    </main>
  );
}
