import { ChevronLeft, ChevronRight } from "lucide-react";
import { Fragment, useEffect, useState, type ReactNode } from "react";
import { Button } from "./buttons";
import { QueryBoundary, type Query } from "./states";

/** Query parameters for a list that is short enough to fetch in one page. */
export const UNPAGED_QUERY = { limit: 1000 };

export type Paging = ReturnType<typeof usePaging>;

/** Holds the `limit` and `offset` of a list request. */
export function usePaging(limit = 50) {
  const [offset, setOffset] = useState(0);
  return { query: { limit, offset }, setOffset };
}

export function Pager({ paging: { query, setOffset }, count }: { paging: Paging; count: number }) {
  const { limit, offset } = query;
  const lastOffset = Math.max(0, Math.ceil(count / limit) - 1) * limit;
  // Deleting the only row of the last page would leave an empty page.
  useEffect(() => {
    if (offset > lastOffset) setOffset(lastOffset);
  }, [offset, lastOffset, setOffset]);
  if (lastOffset === 0) return null;
  return (
    <div className="row end">
      <span className="muted small" role="status">
        {(offset + 1).toLocaleString()}–{Math.min(offset + limit, count).toLocaleString()} of {count.toLocaleString()}
      </span>
      <Button size="small" icon={ChevronLeft} disabled={offset === 0} onClick={() => setOffset(offset - limit)}>
        Previous
      </Button>
      <Button size="small" disabled={offset >= lastOffset} onClick={() => setOffset(offset + limit)}>
        Next <ChevronRight />
      </Button>
    </div>
  );
}

interface QueryListProps<T> {
  label: string;
  query: Query<{ count: number; results: T[] }>;
  paging?: Paging;
  /** Shown instead of a list without rows. */
  empty?: ReactNode;
  /** Renders `item` as an `li`. */
  children: (item: T) => ReactNode;
}

export function QueryList<T extends { id: string | number }>(props: QueryListProps<T>) {
  const { label, query, paging, empty, children } = props;
  return (
    <QueryBoundary query={query}>
      {({ count, results }) => (
        <>
          {count === 0 ? (
            empty
          ) : (
            <ul className="list" aria-label={label}>
              {results.map((item) => (
                <Fragment key={item.id}>{children(item)}</Fragment>
              ))}
            </ul>
          )}
          {paging && <Pager paging={paging} count={count} />}
        </>
      )}
    </QueryBoundary>
  );
}
