import type { ReactNode } from "react";

interface SectionProps {
  title: string;
  description?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, description, actions, wide, children }: SectionProps & { wide?: boolean }) {
  return (
    <div className={wide ? "page wide" : "page"}>
      <title>{`${title} · Roomwave`}</title>
      <header className="heading">
        <div>
          <h1>{title}</h1>
          {description && <p className="muted">{description}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Card({ title, description, actions, children }: Partial<SectionProps>) {
  return (
    <section className="card">
      {title && (
        <header className="heading">
          <div>
            <h2>{title}</h2>
            {description && <p className="muted">{description}</p>}
          </div>
          {actions && <div className="row">{actions}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

/** Takes `thead` and `tbody` as children. The wrapper is focusable, so that overflow scrolls by keyboard too. */
export function Table({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="table" role="region" aria-label={label} tabIndex={0}>
      <table>{children}</table>
    </div>
  );
}
