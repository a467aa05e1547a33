import { api, client } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useSite } from "../../shell/context";
import {
  Badge,
  Card,
  formatDateTime,
  formatDuration,
  FormButton,
  QueryList,
  ROW_ACTION_PROPS,
  usePaging,
} from "../../ui";
import { UploadCapturesButton } from "./UploadCapturesButton";

export function RecordingsCard() {
  const site = useSite();
  const paging = usePaging(10);
  const params = { path: { site: site.id }, query: paging.query };
  const query = api.useQuery("get", "/api/v1/sites/{site}/recordings/", { params }, KEEP_PREVIOUS_OPTIONS);
  return (
    <Card
      title="Recordings"
      description="Signal kept for training: from labelling, or from your own capture files."
      actions={<UploadCapturesButton />}
    >
      <QueryList label="Recordings" query={query} paging={paging}>
        {({ id, name, start, end, imported }) => (
          <li>
            <span className="list-text">
              {name} {imported && <Badge>Uploaded</Badge>}
            </span>
            <span className="muted small">
              {formatDateTime(start, site.timezone)} · {end == null ? "Recording…" : formatDuration(end - start)}
            </span>
            {imported && (
              <FormButton
                danger
                label="Delete"
                button={ROW_ACTION_PROPS}
                title={`Delete ${name}?`}
                submitLabel="Delete recording"
                onSubmit={() =>
                  client.DELETE("/api/v1/sites/{site}/recordings/{id}/", {
                    params: { path: { site: site.id, id } },
                  })
                }
              >
                <p>Its labels go with it. Trained models stay.</p>
              </FormButton>
            )}
          </li>
        )}
      </QueryList>
    </Card>
  );
}
