import logo from "./logo.svg";

export const Brand = () => (
  <span className="brand">
    <img src={logo} alt="" width={26} height={26} />
    Roomwave
  </span>
);
