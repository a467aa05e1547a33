import {
  ArrowLeft,
  Bell,
  Boxes,
  Building2,
  ChartColumn,
  CircleUser,
  Footprints,
  KeyRound,
  LayoutGrid,
  ListChecks,
  LogOut,
  Map as MapIcon,
  Menu,
  PencilRuler,
  Plug,
  RadioTower,
  ScrollText,
  Settings,
  Users,
  X,
  type LucideIcon,
} from "lucide-react";
import { use, useState } from "react";
import { Link, NavLink, useLocation, useNavigate } from "react-router";
import { signOut } from "../features/account/allauth";
import { IconButton, Select, showErrorToast } from "../ui";
import { Brand } from "./Brand";
import { SiteContext, useIsOrganisationAdmin, useMe, useOrganisation, usePermissions, type Site } from "./context";

function NavItem({ to, icon: Icon, end, children }: { to: string; icon: LucideIcon; end?: boolean; children: string }) {
  return (
    <NavLink className="nav-link" to={to} end={end}>
      <Icon />
      <span>{children}</span>
    </NavLink>
  );
}

export function Sidebar() {
  const site = use(SiteContext);
  const organisation = useOrganisation();
  // On a phone the menu stays open only until the next navigation.
  const { key } = useLocation();
  const [openLocationKey, setOpenLocationKey] = useState<string>();
  const isOpen = openLocationKey === key;
  return (
    <header className="sidebar no-print">
      <div className="sidebar-inner">
        <div className="sidebar-top">
          <Link to="/">
            <Brand />
          </Link>
          <span className="muted">{(site ?? organisation).name}</span>
          <IconButton
            label="Menu"
            icon={isOpen ? X : Menu}
            aria-expanded={isOpen}
            onClick={() => setOpenLocationKey(isOpen ? undefined : key)}
          />
        </div>
        <nav aria-label="Main">
          {site ? <SiteLinks site={site} /> : <OrganisationLinks />}
          <div className="nav-group">
            <NavItem to={`/organisations/${organisation.id}/account`} icon={CircleUser}>
              Your account
            </NavItem>
            <button className="nav-link" onClick={() => signOut().catch(showErrorToast)}>
              <LogOut />
              Sign out
            </button>
          </div>
        </nav>
      </div>
    </header>
  );
}

function OrganisationLinks() {
  const { organisations } = useMe();
  const { id, name } = useOrganisation();
  const hasPermission = usePermissions();
  const isAdmin = useIsOrganisationAdmin();
  const navigate = useNavigate();
  const basePath = `/organisations/${id}`;
  return (
    <>
      <div className="nav-group">
        {organisations.length > 1 ? (
          <div className="nav-title">
            <Select
              label="Organisation"
              hideLabel
              value={id}
              onChange={(event) => navigate(`/organisations/${event.target.value}`)}
            >
              {organisations.map((organisation) => (
                <option key={organisation.id} value={organisation.id}>
                  {organisation.name}
                </option>
              ))}
            </Select>
          </div>
        ) : (
          <p className="nav-title">{name}</p>
        )}
        <NavItem to={basePath} icon={LayoutGrid} end>
          Sites
        </NavItem>
        {hasPermission("view_use") && (
          <NavItem to={`${basePath}/buildings`} icon={Building2}>
            Buildings
          </NavItem>
        )}
        <NavItem to={`${basePath}/tokens`} icon={KeyRound}>
          API tokens
        </NavItem>
      </div>
      {isAdmin && (
        <div className="nav-group">
          <p className="nav-title small">
            <span className="muted">Administration</span>
          </p>
          <NavItem to={`${basePath}/members`} icon={Users}>
            Members
          </NavItem>
          <NavItem to={`${basePath}/integrations`} icon={Plug}>
            Integrations
          </NavItem>
          <NavItem to={`${basePath}/audit`} icon={ScrollText}>
            Audit log
          </NavItem>
          <NavItem to={`${basePath}/settings`} icon={Settings}>
            Settings
          </NavItem>
        </div>
      )}
    </>
  );
}

function SiteLinks({ site }: { site: Site }) {
  const hasPermission = usePermissions();
  const basePath = `/sites/${site.id}`;
  return (
    <>
      <div className="nav-group">
        <NavItem to={`/organisations/${site.organisation}`} icon={ArrowLeft}>
          All sites
        </NavItem>
      </div>
      <div className="nav-group">
        <p className="nav-title">
          <strong>{site.name}</strong>
          <span className="muted small">{site.building_name}</span>
        </p>
        {hasPermission("view_use") && (
          <>
            <NavItem to={`${basePath}/live`} icon={MapIcon}>
              Live map
            </NavItem>
            <NavItem to={`${basePath}/reports`} icon={ChartColumn}>
              Reports
            </NavItem>
          </>
        )}
        {hasPermission("manage") && (
          <NavItem to={`${basePath}/alerts`} icon={Bell}>
            Alerts
          </NavItem>
        )}
      </div>
      <div className="nav-group">
        <p className="nav-title small">
          <span className="muted">Configuration</span>
        </p>
        {hasPermission("manage") && (
          <NavItem to={`${basePath}/setup`} icon={ListChecks}>
            Setup
          </NavItem>
        )}
        <NavItem to={`${basePath}/plan`} icon={PencilRuler}>
          Plan
        </NavItem>
        <NavItem to={`${basePath}/radios`} icon={RadioTower}>
          Radios
        </NavItem>
        {hasPermission("label") && (
          <NavItem to={`${basePath}/labelling`} icon={Footprints}>
            Labelling
          </NavItem>
        )}
        {hasPermission("manage") && (
          <>
            <NavItem to={`${basePath}/models`} icon={Boxes}>
              Models
            </NavItem>
            <NavItem to={`${basePath}/settings`} icon={Settings}>
              Settings
            </NavItem>
          </>
        )}
      </div>
    </>
  );
}
